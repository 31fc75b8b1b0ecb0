# A metrics history; metrics.sql has its table.
# The only index leads with series_id, so it cannot give the rows in order of age. There is no
# need for another: ebb sweeps the table's blocks instead, and ebb plan says so.
rules:
  - name: samples
    table: sample
    age: clock
    age_unit: s # seconds since 1970
    keep: 2w
    action: delete
    pace:
      workers: 2
      batch_rows: 5000
