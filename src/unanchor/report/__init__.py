"""Drawing only: pages, figures and tables of what the analysis found."""
