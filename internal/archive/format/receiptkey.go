package format

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

const (
	// ReceiptsFolder has the receipts, numbered from 1.
	ReceiptsFolder = "_receipts"
	// HeadKey is the file that names the newest receipt.
	HeadKey = ReceiptsFolder + "/head.json"
)

// ReceiptKey is where a receipt lies.
func ReceiptKey(number int64) string { return fmt.Sprintf("%s/%010d.json", ReceiptsFolder, number) }

// ReceiptNumber returns the number of the receipt under a key, or 0 if that is no receipt's.
func ReceiptNumber(key string) int64 {
	number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(key), ".json"), 10, 64)
	if err != nil || number < 1 || ReceiptKey(number) != key {
		return 0
	}
	return number
}

// IsReceiptKey reports whether a file is a receipt or the head.
func IsReceiptKey(key string) bool { return key == HeadKey || ReceiptNumber(key) > 0 }
