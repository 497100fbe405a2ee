from unanchor.stats import MOST_UNITS as MOST_UNITS
from unanchor.stats import Verdict as Verdict
from unanchor.stats import worst_verdict as worst_verdict
