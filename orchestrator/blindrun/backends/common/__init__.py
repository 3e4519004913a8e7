"""What several backends share: paths, logs, verdicts, processes and SSH."""
