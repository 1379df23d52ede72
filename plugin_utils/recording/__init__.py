"""The changes that a playbook makes to a run's manifest and tables as its tests go on."""
