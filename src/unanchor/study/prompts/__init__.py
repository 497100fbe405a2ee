"""The words that models are shown. Changing any of them changes every trial's identity."""
