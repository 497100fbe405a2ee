from unanchor.results import INDEX_LIMIT as INDEX_LIMIT
from unanchor.results import finite as finite
