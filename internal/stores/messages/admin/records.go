package admin

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/ebb/ebb/stores/messages"
)

// maxLineBytes admits the largest payload even if JSON spends six bytes on each of its bytes.
const maxLineBytes = 6*messages.MaxPayloadBytes + 1<<20

// BadRecord is a line of input that is no valid message.
type BadRecord struct {
	Line  int
	Cause error
}

func (b BadRecord) Error() string {
	return fmt.Sprintf("line %d: %v (nothing was accepted)", b.Line, b.Cause)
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

// readRecords calls each for every message in JSON Lines. It skips blank lines.
func readRecords(input io.Reader, each func(messages.Message) error) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		message, err := parseRecord(line)
		if err != nil {
			return BadRecord{number, err}
		}
		if err := each(message); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return BadRecord{number, fmt.Errorf("it is too long, since a payload has a limit of %d MiB", messages.MaxPayloadBytes>>20)}
	}
	return lines.Err()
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
	if text := ""; json.Unmarshal(r.Payload, &text) == nil {
		message.Payload = []byte(text)
	}
	return message, message.Check()
}
