package idoc

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

const bufferBytes = 64 << 10

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)["']`)

// asUTF8 unpacks gzip, and converts from the encoding that the first bytes show or declare.
func asUTF8(source io.Reader) (io.Reader, error) {
	input := bufio.NewReaderSize(source, bufferBytes)
	head, err := peek(input)
	if bytes.HasPrefix(head, []byte{0x1f, 0x8b}) {
		var unpacked io.Reader
		if unpacked, err = gzip.NewReader(input); err == nil {
			input = bufio.NewReaderSize(unpacked, bufferBytes)
			head, err = peek(input)
		}
	}
	if err != nil {
		return nil, err
	}
	switch start := string(head); {
	case strings.HasPrefix(start, "\xef\xbb\xbf"):
		_, err = input.Discard(3)
		return input, err
	case strings.HasPrefix(start, "\xff\xfe"), strings.HasPrefix(start, "<\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(input), nil
	case strings.HasPrefix(start, "\xfe\xff"), strings.HasPrefix(start, "\x00<"):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(input), nil
	}
	declared := declaredEncoding.FindSubmatch(head)
	if declared == nil {
		return input, nil
	}
	// This index reads ISO-8859-1 as Windows-1252, which is what a sender means by a byte like 0x80.
	encoding, err := htmlindex.Get(string(declared[1]))
	if err != nil {
		return nil, fmt.Errorf("unknown encoding %q: convert the file to UTF-8", declared[1])
	}
	// A declaration that could be read byte by byte is not in UTF-16, whatever it says.
	if name, _ := htmlindex.Name(encoding); strings.HasPrefix(name, "utf-") {
		return input, nil
	}
	return encoding.NewDecoder().Reader(input), nil
}

// peek returns enough bytes to hold an XML declaration, or all that there are.
func peek(input *bufio.Reader) ([]byte, error) {
	head, err := input.Peek(256)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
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
