-- A budget's key is now its cap and its scope, as in `day_runs day 2027-01-04`. Extensions under a
-- scope alone stay, and count for each cap of that scope. A run that still waits for its go-ahead
-- gets the cap that its trouble names.
UPDATE runs SET stopped_by = coalesce((
    SELECT cap.value || ' '
    FROM json_each('["run_usd", "item_usd", "day_usd", "run_tokens", "day_runs"]') AS cap
    WHERE instr(
        coalesce(runs.outcome, (
            SELECT trouble.value FROM items, json_each(items.record, '$.troubles') AS trouble
            WHERE (items.repo, items.number, trouble.key) = (runs.repo, runs.number, runs.key)
        )),
        'The budget ' || cap.value || ' '
    )
), '') || stopped_by
WHERE stopped_by IS NOT NULL;
