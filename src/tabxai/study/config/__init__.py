"""What a study is to do: its options, the profiles, study files, and the checks of what the user gave."""
