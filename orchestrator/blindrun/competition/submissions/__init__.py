"""What teams hand in: systems, entries, finals, and the rules on time and quotas."""
