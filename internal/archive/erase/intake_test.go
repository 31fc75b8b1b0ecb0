package erase

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
)

const (
	statesSQL  = "SELECT reference, state FROM ebb.erasure_requests"
	inTwoWeeks = "now() + interval '14 days'"
)

// ask makes a request as an application does, with "T-" and the ID as its reference.
func (s *site) ask(id, notBefore string) {
	s.Exec(fmt.Sprintf("SELECT ebb.request_erasure('person', '%s', reference => left('T-%[1]s', 8), not_before => %s)", id, notBefore))
}

func (s *site) intake() Intake { return Intake{Pool: s.Pool, Policy: s.Policy} }

// serve does all that a run does about requests.
func (s *site) serve() string {
	s.T.Helper()
	require.NoError(s.T, s.intake().TakeUp(s.T.Context()))
	require.NoError(s.T, s.intake().Begin(s.T.Context()))
	return s.carryOn()
}

func (s *site) letWeeksPass() { s.Exec("UPDATE ebb.request SET not_before = now()") }

func TestOnlyAGrantedRoleMayAskAndItSeesNoID(t *testing.T) {
	s := newSite(t, usersSQL, "", "{table: users, by: email, erase: delete}")
	role, url := s.Role("GRANT USAGE ON SCHEMA ebb TO %s")
	ctx := t.Context()
	app, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer app.Close(ctx)
	try := func(sql string) error {
		_, err := app.Exec(ctx, sql)
		return err
	}
	require.ErrorContains(t, try("SELECT ebb.request_erasure('person', 'a@x.test')"), "permission denied")
	require.ErrorContains(t, try("SELECT ebb.cancel_erasure(gen_random_uuid())"), "permission denied")

	s.Exec("GRANT EXECUTE ON FUNCTION ebb.request_erasure TO " + role + "; GRANT SELECT ON ebb.erasure_requests TO " + role)
	require.NoError(t, try("BEGIN; SELECT ebb.request_erasure('person', 'b@x.test'); ROLLBACK"))
	require.NoError(t, try("SELECT ebb.request_erasure('person', 'a@x.test')"))
	require.ErrorContains(t, try("SELECT ebb.request_erasure('c@x.test', 'person')"), "the first argument is no subject")
	require.ErrorContains(t, try("SELECT ebb.request_erasure('person', NULL)"), "the ID is empty")
	require.ErrorContains(t, try("SELECT ebb.request_erasure('person', 'c@x.test', not_before => 'infinity')"), "out of range")
	require.ErrorContains(t, try("SELECT ebb.request_erasure('person', 'c@x.test', 'mail from C@x.test')"), "the reference has the ID")
	require.ErrorContains(t, try("TABLE ebb.request"), "permission denied")
	var seen string
	require.NoError(t, app.QueryRow(ctx, "SELECT r::text FROM ebb.erasure_requests r").Scan(&seen))
	require.Contains(t, seen, "received")
	require.NotContains(t, seen, "x.test")

	require.NoError(t, s.intake().TakeUp(ctx))
	require.NotContains(t, s.Text("SELECT r::text || encode(ids, 'escape') FROM ebb.request r"), "x.test")
	require.Empty(t, s.serve())
	s.has("SELECT id FROM users", "2", "3")
	s.has("SELECT state, requested_by FROM ebb.erasure_requests", "completed|role "+role)
}

func TestRequestsShareAPassAndNoneHoldsUpAnother(t *testing.T) {
	s := newSite(t, usersSQL+"INSERT INTO users VALUES (4, 'd@x.test'), (5, 'e@x.test')", "", deleteUser)
	s.Hold("case", "users", "id = 3")
	for _, id := range []string{"1", "oops", "02", "3", "99"} {
		s.ask(id, "NULL")
	}
	s.ask("4", inTwoWeeks)
	s.Exec("SELECT ebb.request_erasure('persno', '5', 'typo')")
	require.Equal(t, "hold case keeps rows of public.users", s.serve())

	s.has("SELECT id FROM users", "3", "4", "5")
	s.has(statesSQL, "T-1|completed", "T-oops|blocked", "T-02|completed", "T-3|unfinished", "T-99|unmatched", "T-4|scheduled", "typo|blocked")
	s.has("SELECT people FROM ebb.erasure", "3", "1")
	s.has("SELECT count(plain_id) FROM ebb.request", "0")
	details := s.Text("SELECT string_agg(detail, ' ') FROM ebb.erasure_requests")
	for _, why := range []string{"not a value of type integer", "unknown subject", "hold case"} {
		require.Contains(t, details, why)
	}
	require.NotContains(t, details, "oops")

	find := func(id string) (found []string) {
		traces, err := Traces(t.Context(), s.Pool, ledger.New(s.Pool), s.Policy, "person", id)
		require.NoError(t, err)
		for _, trace := range traces {
			found = append(found, fmt.Sprint(trace.Reference, " ", trace.Status, " ", trace.Matched))
		}
		return found
	}
	require.Equal(t, []string{"T-02 completed true"}, find("2"))
	require.Equal(t, []string{"T-99 completed false"}, find("099"))
	require.Equal(t, []string{"T-4 scheduled false"}, find("4"))
	require.Empty(t, find("5"))
}

func TestARequestThatWaitedErasesItsPersonAndNoStranger(t *testing.T) {
	s := newSite(t, usersSQL+`
		INSERT INTO users VALUES (4, 'd@x.test');
		CREATE TABLE posts (id int PRIMARY KEY, author int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO posts VALUES (20, 2)`, old("posts", "archive"), deleteUser, "{table: posts, by: author, erase: delete}")
	s.Run()
	for _, id := range []string{"1", "2", "3", "7"} {
		s.ask(id, inTwoWeeks)
	}
	require.Empty(t, s.serve())
	s.has("SELECT count(*) FROM users", "4")
	filter, err := NewFilter(t.Context(), s.Pool, s.Policy)
	require.NoError(t, err)
	require.Nil(t, filter, "a request that is not due keeps nothing out of restores")

	// 1 stays active, 2 and 7 go to strangers, and 3 closes the account.
	s.Exec(`UPDATE users SET name = 'renamed' WHERE id = 1; DELETE FROM users WHERE id IN (2, 3);
		INSERT INTO users VALUES (2, 'stranger@x.test'), (7, 'new@x.test'); INSERT INTO posts VALUES (10, 1), (21, 2), (30, 3)`)
	s.Approve("posts", 10)
	s.Run()
	s.letWeeksPass()
	require.Contains(t, s.serve(), "not recognised")
	s.has("SELECT id FROM users", "2", "4", "7")
	require.Equal(t, []string{"21"}, s.Archived("public.posts", "id"))
	s.has(statesSQL, "T-1|completed", "T-2|unfinished", "T-3|completed", "T-7|unfinished")

	_, err = Decision{Subject: "person", IDs: []string{"2", "7"}}.Record(t.Context(), ledger.New(s.Pool))
	require.NoError(t, err)
	require.Empty(t, s.serve())
	s.has("SELECT id FROM users", "2", "4", "7")
}

func TestANewColumnsValuesLeaveToADecisionOnlyThoseWithNothingDistinctive(t *testing.T) {
	s := newSite(t, usersSQL+`UPDATE users SET email = name WHERE id > 1`, "", deleteUser)
	s.ask("1", inTwoWeeks)
	s.ask("2", inTwoWeeks)
	s.ask("3", inTwoWeeks)
	require.Empty(t, s.serve())
	s.Exec(`ALTER TABLE users ADD plan int DEFAULT 7; UPDATE users SET plan = NULL WHERE id = 3`)
	s.letWeeksPass()
	require.Contains(t, s.serve(), "not recognised")
	s.has("SELECT id FROM users", "2")
}

func TestARequestThatNobodyTookUpForDaysIsLeftToADecision(t *testing.T) {
	s := newSite(t, usersSQL, "", deleteUser)
	s.ask("1", "NULL")
	s.Exec("UPDATE ebb.request SET requested_at = now() - interval '3 days'")
	require.Contains(t, s.serve(), "not recognised")
	s.has("SELECT count(*) FROM users", "3")
}

func TestARequestThatIsTakenUpLateErasesNobodyWhoCameAfterIt(t *testing.T) {
	s := newSite(t, usersSQL, "", "{table: users, by: email, erase: delete}")
	s.Exec("BEGIN; SELECT ebb.request_erasure('person', email) FROM users WHERE id < 3; UPDATE users SET name = 'closed' WHERE id < 3; COMMIT")
	s.Exec("UPDATE ebb.request SET requested_at = now() - interval '9 hours'; DELETE FROM users WHERE id = 2; UPDATE users SET email = 'b@x.test' WHERE id = 3")
	waits := s.serve()
	require.Equal(t, []string{"3"}, s.Sorted("SELECT id FROM users"), "a stranger was erased")
	require.Contains(t, waits, "not recognised")
}

func TestAStrangerWhoIsArchivedWhileARequestWaitsStays(t *testing.T) {
	s := newSite(t, usersSQL, old("users", "archive"), deleteUser)
	s.ask("1", inTwoWeeks)
	s.ask("2", inTwoWeeks)
	s.markBefore("users")
	s.Exec("DELETE FROM users WHERE id = 2; INSERT INTO users VALUES (2, 'stranger@x.test')")
	s.markBefore("users")
	s.Run()
	s.letWeeksPass()
	s.serve()
	require.Equal(t, []string{"2", "3"}, s.Archived("public.users", "id"), "a stranger was erased")
	s.has(statesSQL, "T-1|completed", "T-2|unfinished")
}

func TestRequestsAndCancellationsOutlastTheLedger(t *testing.T) {
	s := newSite(t, usersSQL+"INSERT INTO users VALUES (4, 'd@x.test')", "", deleteUser)
	s.ask("1", "NULL")
	s.ask("2", inTwoWeeks)
	request, err := Prepare(t.Context(), s.Pool, s.Policy, "person", []string{"4", "3"})
	require.NoError(t, err)
	request.Reference = "two"
	_, err = request.Schedule(t.Context(), ledger.New(s.Pool), "a test", time.Now().Add(time.Hour))
	require.NoError(t, err)
	s.serve()
	s.Exec("CREATE TABLE backup AS TABLE ebb.request")
	s.has("SELECT reference, ebb.cancel_erasure(token) FROM backup WHERE reference <> 'two'", "T-1|false", "T-2|true")
	s.Exec("UPDATE ebb.request SET listed_revision = revision") // as if another policy's archive had got the cancellation
	s.serve()

	s.loseLedger()
	s.serve()
	s.has(statesSQL, "T-1|completed", "T-2|cancelled", "two|scheduled")

	// A ledger that still has the cancelled request as waiting learns better before it begins.
	s.Exec("DELETE FROM ebb.request WHERE reference = 'T-2'; INSERT INTO ebb.request SELECT * FROM backup WHERE reference = 'T-2'")
	s.letWeeksPass()
	require.Empty(t, s.serve())
	s.has("SELECT id FROM users", "2")
	s.has(statesSQL, "T-1|completed", "T-2|cancelled", "two|completed")
}

func TestACancellationEitherWinsOrSaysThatItLost(t *testing.T) {
	s := newSite(t, "CREATE TABLE users AS SELECT generate_series(1, 40) AS id; ALTER TABLE users ADD PRIMARY KEY (id)", "", deleteUser)
	ctx := t.Context()
	s.Exec("SELECT ebb.request_erasure('person', id::text, id::text) FROM users")
	require.NoError(t, s.intake().TakeUp(ctx))
	open := s.Begin()
	_, err := open.Exec(ctx, "SELECT ebb.cancel_erasure(token) FROM ebb.request WHERE reference = '40'")
	require.NoError(t, err)

	var racers sync.WaitGroup
	for range 2 {
		racers.Go(func() { assert.NoError(t, s.intake().Begin(ctx)) })
	}
	kept := []string{"40"}
	for id := 1; id < 30; id++ {
		if s.Text("SELECT ebb.cancel_erasure(token) FROM ebb.request WHERE reference = $1", fmt.Sprint(id)) == "t" {
			kept = append(kept, fmt.Sprint(id))
		}
		time.Sleep(10 * time.Millisecond)
	}
	racers.Wait()
	require.Empty(t, s.serve())
	s.has("SELECT id FROM users", kept...)
	s.has("SELECT sum(people) FROM ebb.erasure", fmt.Sprint(40-len(kept)))
	require.NoError(t, open.Commit(ctx))
}

func TestATenantsPersonIsFoundOnlyInThatTenant(t *testing.T) {
	s := newSite(t, `CREATE SCHEMA t_a; CREATE SCHEMA t_b; CREATE TABLE t_a.users (id int PRIMARY KEY); CREATE TABLE t_b.users (id int PRIMARY KEY);
		INSERT INTO t_a.users VALUES (1); INSERT INTO t_b.users VALUES (1)`, "", "{table: users, schemas: [t_a, t_b], by: id, erase: delete}")
	s.Exec("SELECT ebb.request_erasure('person.t_a', '1', 'one'), ebb.request_erasure('person', '1', 'which')")
	s.serve()
	s.has(statesSQL, "one|completed", "which|blocked")
	s.has("SELECT (SELECT count(*) FROM t_a.users) AS a, (SELECT count(*) FROM t_b.users) AS b", "0|1")
	s.Exec("SELECT ebb.cancel_erasure(token) FROM ebb.request")
	for name, count := range map[string]int{"person.t_a": 1, "person.t_b": 0, "person": 1, "person.*": 1} {
		traces, err := Traces(t.Context(), s.Pool, ledger.New(s.Pool), s.Policy, name, "1")
		require.NoError(t, err)
		require.Len(t, traces, count, name)
	}
}
