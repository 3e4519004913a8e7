command: python3 $program/scoring.py $input $output
