"""What all emitters write with: functions, expressions and sums."""
