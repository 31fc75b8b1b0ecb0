package campaign

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// commitMessage is COMMIT as pgx sends it, in a packet of its own.
var commitMessage = []byte("Q\x00\x00\x00\x0bcommit\x00")

// errorFields come before the SQLSTATE in an error.
var errorFields = []byte("\x00VERROR\x00C")

// proxy passes loopback connections on to one of the trial's servers.
type proxy struct {
	address string
	target  func() string
	// stalled, while locked, holds up what clients send.
	stalled sync.RWMutex

	// errors counts by SQLSTATE what PostgreSQL has answered.
	errors ebbtest.Tally

	mu   sync.Mutex
	cuts map[string]cut
}

// cut ends a connection at a COMMIT.
type cut struct {
	// after lets the server commit, and withholds its answer.
	after bool
	made  func()
}

func newProxy(t *testing.T, target func() string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{address: listener.Addr().String(), target: target, cuts: map[string]cut{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

// arm cuts the next transaction that sends these words and then commits.
func (p *proxy) arm(words string, c cut) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts[words] = c
}

func (p *proxy) disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.cuts)
}

func (p *proxy) takeCut(transaction []byte) (cut, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for words, c := range p.cuts {
		if bytes.Contains(transaction, []byte(words)) {
			delete(p.cuts, words)
			return c, true
		}
	}
	return cut{}, false
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target())
	if err != nil {
		return
	}
	defer server.Close()
	var withhold atomic.Bool
	go func() {
		defer client.Close()
		relay(server, client, func(packet []byte) bool {
			if _, code, found := bytes.Cut(packet, errorFields); found && len(code) >= 5 {
				p.errors.Add(string(code[:5]), 1)
			}
			return !withhold.Load()
		})
	}()
	var transaction []byte
	relay(client, server, func(packet []byte) bool {
		p.stalled.RLock()
		defer p.stalled.RUnlock()
		switch {
		case bytes.Contains(packet, []byte("BEGIN ISOLATION LEVEL READ COMMITTED")):
			transaction = append(transaction[:0], packet...)
		case len(transaction) == 0:
		case !bytes.Equal(packet, commitMessage):
			transaction = append(transaction, packet...)
		default:
			c, armed := p.takeCut(transaction)
			transaction = transaction[:0]
			if armed {
				withhold.Store(true)
				c.made()
				return c.after
			}
		}
		return true
	})
}

// relay copies packets for as long as pass allows them.
func relay(from, to net.Conn, pass func(packet []byte) bool) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
