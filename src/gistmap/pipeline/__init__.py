"""A function and a typed result for each job. A job owns its run, from the texts to the folder."""
