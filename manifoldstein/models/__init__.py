"""Models, families of models, and how they are fitted and sampled."""
