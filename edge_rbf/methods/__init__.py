"""The mathematics, with no scikit-learn and no Model in it."""
