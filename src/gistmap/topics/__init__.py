"""Topic models, and all that can be done with a fitted one."""
