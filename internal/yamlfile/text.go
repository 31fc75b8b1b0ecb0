package yamlfile

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// falseSpace finds what a web page leaves in pasted text, where YAML needs a real space.
	falseSpace = regexp.MustCompile(`^[ -]*(?:\w+:)?([^\P{Zs} ])`)
)

// decode turns the bytes that an editor saved into UTF-8 with plain line ends.
func decode(data []byte) (string, error) {
	if len(data) > maxBytes {
		return "", errorAt(0, "the file is larger than %d KiB: split it", maxBytes>>10)
	}
	if order := utf16Order(data); order != nil {
		var ok bool
		if data, ok = fromUTF16(data, order); !ok {
			return "", errorAt(0, "the file is broken UTF-16: save it as UTF-8")
		}
	}
	lines := strings.Split(lineEnds.Replace(strings.TrimLeft(string(data), "\ufeff")), "\n")
	for i, line := range lines {
		// A tab at the end of a line is invisible, and so no mistake.
		if strings.HasSuffix(strings.TrimRight(line, " "), "\t") {
			lines[i] = strings.TrimRight(line, " \t")
		}
		if err := checkLine(lines[i], i+1); err != nil {
			return "", err
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// utf16Order goes by the byte-order mark or, without one, by the zero half of the first letter.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 fails on a broken character, where the library's decoders would substitute another.
func fromUTF16(data []byte, order binary.ByteOrder) (text []byte, ok bool) {
	for ; len(data) >= 2; data = data[2:] {
		letter := rune(order.Uint16(data))
		if utf16.IsSurrogate(letter) {
			if data = data[2:]; len(data) < 2 {
				return nil, false
			}
			if letter = utf16.DecodeRune(letter, rune(order.Uint16(data))); letter == utf8.RuneError {
				return nil, false
			}
		}
		text = utf8.AppendRune(text, letter)
	}
	return text, len(data) == 0
}

func checkLine(line string, number int) error {
	if !utf8.ValidString(line) {
		return errorAt(number, "the text is not UTF-8 or UTF-16: save the file as UTF-8")
	}
	for _, letter := range line {
		if unicode.IsControl(letter) && letter != '\t' {
			return errorAt(number, "control character %U: remove it, and save the file as UTF-8", letter)
		}
	}
	content := strings.TrimLeft(line, " \t")
	if strings.HasPrefix(content, "#") {
		return nil
	}
	// Not only in the indentation: the YAML library drops a tab from an unquoted value.
	if strings.Contains(line, "\t") {
		return errorAt(number, "this line has a tab: use spaces")
	}
	if match := falseSpace.FindStringSubmatch(line); match != nil {
		return errorAt(number, "this line has %U, which only looks like a space: use plain spaces", []rune(match[1])[0])
	}
	return nil
}
