"""What the first pages show: a team's deadline and quota, and who is ready on which board."""
