"""Whether one organization's heavy work holds up another's small runs."""
