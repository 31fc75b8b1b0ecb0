package admin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ebb/ebb/stores/messages"
)

// maxLineBytes admits the largest payload even if JSON spends six bytes on each of its bytes.
const maxLineBytes = 6*messages.MaxPayloadBytes + 1<<20

var errTooLong = fmt.Errorf("it is too long, since a payload has a limit of %d MiB", messages.MaxPayloadBytes>>20)

// Place is where a message stands in its input: on a line, or at an element of an array.
type Place struct {
	unit   string
	number int
}

func (p Place) String() string { return fmt.Sprintf("%s %d", p.unit, p.number) }

// BadRecord is a piece of input that is no valid message.
type BadRecord struct {
	Place Place
	Cause error
}

func (b BadRecord) Error() string {
	return fmt.Sprintf("%s: %v (nothing was accepted)", b.Place, b.Cause)
}

type record struct {
	ID          string            `json:"id"`
	Interface   string            `json:"interface"`
	QoS         messages.QoS      `json:"qos"`
	Queue       string            `json:"queue"`
	Payload     json.RawMessage   `json:"payload"`
	TransportID string            `json:"transport_id"`
	Attributes  map[string]string `json:"attributes"`
	AwaitAck    bool              `json:"await_ack"`
}

// readRecords calls each for every message in JSON Lines, or in one JSON array. A payload that is
// missing or null is nil.
func readRecords(input io.Reader, each func(messages.Message, Place) error) error {
	parse := func(text []byte, at Place) error {
		message, err := parseRecord(text)
		if err != nil {
			return BadRecord{at, err}
		}
		return each(message, at)
	}
	buffered := bufio.NewReader(input)
	for line := 1; ; {
		first, _, err := buffered.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case first == '\n':
			line++
		case first == '\uFEFF', unicode.IsSpace(first):
		default:
			if err := buffered.UnreadRune(); err != nil {
				return err
			}
			if first == '[' {
				return readArray(buffered, parse)
			}
			return readLines(buffered, line, parse)
		}
	}
}

// readLines skips blank lines.
func readLines(input io.Reader, firstLine int, each func([]byte, Place) error) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	at := Place{"line", firstLine}
	for ; lines.Scan(); at.number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		if err := each(line, at); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return BadRecord{at, errTooLong}
	}
	return lines.Err()
}

// readArray holds one element at a time.
func readArray(input io.Reader, each func([]byte, Place) error) error {
	limited := &io.LimitedReader{R: input, N: maxLineBytes}
	decoder := json.NewDecoder(limited)
	at := Place{"element", 1}
	explain := func(err error) error {
		_, malformed := errors.AsType[*json.SyntaxError](err)
		switch {
		case limited.N == 0:
			return BadRecord{at, errTooLong}
		case err == nil, malformed, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return BadRecord{at, errors.New("the array is malformed, cut off or followed by more: send one whole JSON array of messages")}
		}
		return err
	}
	if _, err := decoder.Token(); err != nil {
		return explain(err)
	}
	for ; decoder.More(); at.number++ {
		var element json.RawMessage
		if err := decoder.Decode(&element); err != nil {
			return explain(err)
		}
		if err := each(element, at); err != nil {
			return err
		}
		limited.N = maxLineBytes
	}
	if _, err := decoder.Token(); err != nil {
		return explain(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) || limited.N == 0 {
		return explain(err)
	}
	return nil
}

func parseRecord(line []byte) (messages.Message, error) {
	if !utf8.Valid(line) {
		return messages.Message{}, errors.New("it is not UTF-8: convert the input")
	}
	var r record
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&r)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return messages.Message{}, fmt.Errorf("%s cannot be a JSON %s: see ebb messages send --help", mismatch.Field, mismatch.Value)
	}
	if err != nil && strings.HasPrefix(err.Error(), "json: unknown field") {
		return messages.Message{}, fmt.Errorf("%.80s: see ebb messages send --help", strings.TrimPrefix(err.Error(), "json: "))
	}
	if err != nil || line[0] != '{' || decoder.InputOffset() < int64(len(line)) {
		return messages.Message{}, errors.New(`it is not one JSON object: write each message on a line, like {"id": "1", "interface": "orders", "qos": "EO", "payload": "text"}`)
	}
	message := messages.Message{
		ID: r.ID, Interface: r.Interface, QoS: r.QoS, Queue: r.Queue, Payload: r.Payload,
		TransportID: r.TransportID, Attributes: r.Attributes, AwaitAck: r.AwaitAck,
	}
	// A string stands for its text and null for nothing. Any other value is stored as it was written.
	if text := ""; string(r.Payload) == "null" {
		message.Payload = nil
	} else if json.Unmarshal(r.Payload, &text) == nil {
		message.Payload = []byte(text)
	}
	return message, message.Check()
}
