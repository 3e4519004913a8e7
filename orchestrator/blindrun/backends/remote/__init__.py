"""What the vm and ssh backends share: both run a job on another machine, over SSH."""
