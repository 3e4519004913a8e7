"""Teams, their tokens and their sign-ins."""
