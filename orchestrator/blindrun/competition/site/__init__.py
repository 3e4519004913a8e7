"""What the site shows besides its pages: dates, announcements, boards and the starter kit."""
