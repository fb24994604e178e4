"""Every module here adds its pages and dialogs to the console."""
