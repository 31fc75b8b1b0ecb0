package idoc

import (
	"bufio"
	"compress/gzip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferBytes = 64 << 10

var (
	errEncoding = errors.New("unknown encoding: convert the file to UTF-8")
	errFlatFile = errors.New(`this is a flat-file IDoc, and ebb reads IDoc XML: have SAP send it to a port of the type "XML File" (transaction WE21), or convert it in your middleware`)
)

// newDecoder unpacks gzip, and decodes by the first bytes or else by the XML declaration.
func newDecoder(source io.Reader, limit *tokenLimit) (*xml.Decoder, error) {
	input := bufio.NewReaderSize(source, bufferBytes)
	head, _ := input.Peek(2) // the decoder meets a failure again
	if string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(input)
		if err != nil {
			return nil, err
		}
		input = bufio.NewReaderSize(unpacked, bufferBytes)
		head, _ = input.Peek(2)
	}
	decoded := true
	switch string(head) {
	case "\xef\xbb", "\xff\xfe", "<\x00":
		limit.input = transform.NewReader(input, unicode.BOMOverride(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()))
	case "\xfe\xff", "\x00<":
		limit.input = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(input)
	default:
		limit.input, decoded = input, false
	}
	text := bufio.NewReaderSize(limit, bufferBytes)
	// A flat file starts with the name of its control record: EDI_DC40, EDI_DC40_U or the older EDI_DC.
	if head, _ = text.Peek(16); strings.HasPrefix(strings.TrimSpace(string(head)), "EDI_DC") {
		return nil, errFlatFile
	}
	decoder := xml.NewDecoder(text)
	decoder.CharsetReader = func(name string, rest io.Reader) (io.Reader, error) {
		// A declaration that could be read byte by byte is not in UTF-16, whatever it says.
		if decoded || strings.HasPrefix(strings.ToLower(name), "utf") {
			return rest, nil
		}
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return nil, errEncoding
		}
		decoded = true
		return encoding.NewDecoder().Reader(rest), nil
	}
	return decoder, nil
}

// tokenLimit fails once a token runs on for too long, since encoding/xml holds each one in memory.
type tokenLimit struct {
	input io.Reader
	// read counts the bytes since the last token ended, give or take one buffer.
	read int
}

// maxTokenBytes leaves room for a field in which every byte is escaped.
const maxTokenBytes = 8 * MaxFieldBytes

var errTooLong = fmt.Errorf("a field, tag or comment is longer than %d KiB: shorten it", MaxFieldBytes>>10)

func (l *tokenLimit) Read(p []byte) (int, error) {
	if l.read > maxTokenBytes {
		return 0, errTooLong
	}
	n, err := l.input.Read(p)
	l.read += n
	return n, err
}
