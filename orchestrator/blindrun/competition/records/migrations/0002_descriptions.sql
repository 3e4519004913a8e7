-- What a team tells readers of an entry. Both can change at any time.
ALTER TABLE entries ADD COLUMN description TEXT NOT NULL DEFAULT '';
ALTER TABLE entries ADD COLUMN paper TEXT NOT NULL DEFAULT '';
