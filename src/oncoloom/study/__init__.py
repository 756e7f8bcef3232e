"""The study file, the stages in order, the run folder and resuming."""
