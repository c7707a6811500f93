"""A case in the shapes that scikit-learn, LightGBM and XGBoost expect."""
