from unanchor.stats import mean_interval as mean_interval
