"""The Python interface: scikit-learn estimators, and the punctured kernel as a SciPy operator."""
