"""The pages for participants and organizers. `urls` lists them all."""
