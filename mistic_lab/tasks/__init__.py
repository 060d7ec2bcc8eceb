"""Classification, regression and novelty detection: one object for each."""
