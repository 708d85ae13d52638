"""One interface for frames and lessons, with one runner on the host and one for a board."""
