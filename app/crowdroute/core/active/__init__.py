"""Active learning: a model of the tasks' content, which labels them and says which to buy. See docs/active.md.

encoding     content, as short vectors
classifier   a linear model of those, its out-of-fold predictions, and their calibration
criteria     what a task's label would be worth
ordering     from those scores to an order: density, variety and exploration
guide        `train`, which puts these in order, and what it leaves for the tasks that come later
curves       held-out accuracy against labels bought

Training needs scikit-learn, which is imported late. Applying a guide needs only NumPy.
"""
