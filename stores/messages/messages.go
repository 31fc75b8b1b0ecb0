// Package messages stores messages from their intake to a final state, in the caller's transaction.
// The errors that it declares leave that transaction usable.
//
// The tables come from ebb migrate --store messages, and stores.messages in the policy keeps them small.
package messages

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"github.com/ebb/ebb/internal/postgres"
)

const (
	// MaxPayloadBytes is the size of the largest payload: 16 MiB.
	MaxPayloadBytes = 16 << 20
	// MaxNameBytes is the length of the longest ID, interface, queue or step name.
	MaxNameBytes = 255
	// maxTextBytes bounds the text of an error or an audit entry, and all of a message's attributes.
	maxTextBytes = 8 << 10
)

var (
	// ErrInvalid means that an argument is malformed.
	ErrInvalid = errors.New("invalid")
	// ErrNotFound means that the database has no such message or mapping.
	ErrNotFound = errors.New("not in the database")
	// ErrLeaseLost means that the message has ended or passed to another consumer. Roll its work back.
	ErrLeaseLost = errors.New("the lease is lost")
	// ErrLeased means that a consumer is working on the message.
	ErrLeased = errors.New("a consumer has it")
	// ErrWrongState means that the message's state does not allow the step.
	ErrWrongState = errors.New("wrong state")
	// ErrMapped means that an external ID stands for another message.
	ErrMapped = errors.New("mapped to another message")
)

// QoS is a quality of service.
type QoS string

const (
	// BE is synchronous and best effort. Whoever accepts it also completes or fails it.
	BE QoS = "BE"
	// EO is asynchronous and exactly once.
	EO QoS = "EO"
	// EOIO is EO, and in order within its queue.
	EOIO QoS = "EOIO"
)

// Message is what a sender hands in.
type Message struct {
	ID        string
	Interface string
	QoS       QoS
	// Queue is for EOIO only. Interfaces may share one.
	Queue   string
	Payload []byte
	// TransportID, such as a JMS message ID, is optional. A repeat of it is a duplicate too.
	TransportID string
	// Attributes are optional values for the policy's search fields.
	Attributes map[string]string
	// AwaitAck keeps the message in the database until its adapter has acknowledged it.
	AwaitAck bool
}

// Check returns the ErrInvalid with which Accept would refuse the message, or nil.
func (m Message) Check() error {
	switch {
	case m.QoS != BE && m.QoS != EO && m.QoS != EOIO:
		return fmt.Errorf("%w qos %.20q: use BE, EO or EOIO", ErrInvalid, m.QoS)
	case m.QoS != EOIO && m.Queue != "":
		return fmt.Errorf("%w queue: %s keeps no order, so use EOIO or leave the queue out", ErrInvalid, m.QoS)
	}
	errs := []error{checkName("id", m.ID), checkName("interface", m.Interface), checkPayload(m.Payload), checkAttributes(m.Attributes)}
	if m.QoS == EOIO {
		errs = append(errs, checkName("queue", m.Queue))
	}
	if m.TransportID != "" {
		errs = append(errs, checkName("transport_id", m.TransportID))
	}
	return cmp.Or(errs...)
}

func checkName(what, name string) error {
	if name == "" || len(name) > MaxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%w %s: give 1 to %d bytes of UTF-8 without control characters", ErrInvalid, what, MaxNameBytes)
	}
	return nil
}

func checkPayload(payload []byte) error {
	if len(payload) > MaxPayloadBytes {
		return fmt.Errorf("%w payload: it is over the limit of %d MiB, so store it elsewhere and send a reference", ErrInvalid, MaxPayloadBytes>>20)
	}
	return nil
}

func checkAttributes(attributes map[string]string) error {
	var all strings.Builder
	for name, value := range attributes {
		all.WriteString(name + "=" + value + " ")
	}
	if asText(all.String()) != all.String() {
		return fmt.Errorf("%w attributes: give at most %d KiB of UTF-8 without NUL", ErrInvalid, maxTextBytes>>10)
	}
	return nil
}

// asText makes any error's text fit to store, so that reporting a failure cannot fail.
func asText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxTextBytes)], "\x00", "\uFFFD"), "\uFFFD")
}

func explain(err error) error {
	if code := postgres.Code(err); code == pgerrcode.InvalidSchemaName || code == pgerrcode.UndefinedTable {
		return fmt.Errorf("%w: run ebb migrate --store messages", err)
	}
	return err
}
