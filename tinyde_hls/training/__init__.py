"""Training ensembles: single-shot, two-phase, and adding members to a trained model."""
