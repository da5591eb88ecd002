"""Where work runs and where its arrays live: the budget, tasks, scratch space and blocked arrays."""
