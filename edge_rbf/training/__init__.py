"""From recordings to a Model: folds, the search, calibration, the estimate and budgets."""
