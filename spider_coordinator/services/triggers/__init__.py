"""What starts runs without a person: schedules, webhooks, public forms, queues and the triggers of modules."""
