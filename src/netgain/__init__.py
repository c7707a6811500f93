"""Choose, train and defend machine-learning models in money."""
