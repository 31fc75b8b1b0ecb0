package housekeeping_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestUnsetAgesStayUnlessTheRuleMeansThem(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		const times = `VALUES (1, '-infinity'), (2, '0001-01-01'), (3, '1970-01-01'), (4, '1969-12-31 16:00'), (5, NULL), (6, '1965-01-01'), (7, '2001-01-01');`
		rules := func(more ...string) []string {
			return []string{
				rule("instants", more...), rule("locals", append(more, "time_zone: Asia/Tokyo")...),
				rule("days", append(more, "time_zone: America/Denver")...), rule("counts", append(more, "age_unit: s")...),
			}
		}
		s := newScene(t, action, `
			CREATE TABLE instants (id int, at timestamptz); CREATE INDEX ON instants (at); INSERT INTO instants `+times+`
			INSERT INTO instants SELECT n, now() FROM generate_series(100, 200) n;
			CREATE TABLE locals (id int, at timestamp); INSERT INTO locals `+times+`
			CREATE TABLE days (id int, at date); INSERT INTO days `+times+`
			CREATE TABLE counts (id int, at bigint); INSERT INTO counts VALUES (1, -62135596800), (2, -1), (3, 0), (4, 1), (5, NULL), (6, 4e7), (7, 1e9), (8, extract(epoch FROM now()))`,
			rules()...)
		for _, report := range s.requirePlanned().Rules {
			s.requireRemoved(report.Rule, "id IN (6, 7)")
			require.Equal(t, job.Kept{NoAge: 5}, report.Kept)
			require.Contains(t, strings.Join(report.Notes, ""), "unset_ages: expire")
		}
		s.setRules(rules("unset_ages: expire")...)
		for _, report := range s.requirePlanned().Rules {
			s.requireRemoved(report.Rule, "id <= 7 AND id <> 5")
			require.Empty(t, report.Notes)
		}
	})
}

func TestWrongAgeUnitRemovesNothingAndIsNamed(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, `
		CREATE TABLE events (id int PRIMARY KEY, at bigint NOT NULL);
		INSERT INTO events SELECT n, extract(epoch FROM now()) FROM generate_series(1, 100) n`,
		rule("events", "age_unit: ms", "switch: {above: 50%}"))
	require.Contains(t, s.Ebb(0, "plan").Stdout, "write age_unit: s")
	require.Contains(t, ruleOf(t, s.run(1), "events").Reason, "write age_unit: s")
	s.requireUntouched("events")
}

func TestAgesThatSpellDatesStopTheRule(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			CREATE TABLE events (id int PRIMARY KEY, at bigint NOT NULL);
			INSERT INTO events SELECT n, 999912312359 FROM generate_series(1, 100) n;
			INSERT INTO events SELECT 100 + n, to_char(now() - n * interval '1 minute', 'YYYYMMDDHH24MI')::bigint FROM generate_series(1, 5) n;
			INSERT INTO events VALUES (200, 200101010000);
			CREATE TABLE births (id int PRIMARY KEY, at bigint NOT NULL);
			INSERT INTO births VALUES (1, 200101010000), (2, 200000000000), (3, 201000000000), (4, extract(epoch FROM now()) * 1000)`,
			rule("events", "age_unit: ms"), rule("births", "age_unit: ms"))
		require.Contains(t, s.Ebb(0, "plan").Stdout, "so no row goes")
		require.Contains(t, ruleOf(t, s.run(1), "events").Reason, "to_timestamp(COLUMN::text, 'YYYYMMDDHH24MI')")
		s.requireUntouched("events")
		s.requireRemoved("births", "id IN (2, 3)") // the first could be a date, and stays
	})
}
