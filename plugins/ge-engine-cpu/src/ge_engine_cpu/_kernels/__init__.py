"""The steps of a lowered program. Each writes its own kernel."""
