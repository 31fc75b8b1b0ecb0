package receipt

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/storage"
)

// Seal vouches for a file. The hash and the signature make its first line, and cover every byte after that line.
type Seal struct {
	SHA256    string `json:"sha256,omitempty"`
	Signature string `json:"signature,omitempty"`
	// PublicKey lies under the hash, so a file that has lost its signature still says that it had one.
	PublicKey string `json:"public_key,omitempty"`
}

// sealed is a receipt or the head.
type sealed interface{ seal() *Seal }

func (s *Seal) seal() *Seal { return s }

func (s *Seal) firstLine() string {
	return fmt.Sprintf(`{"sha256": %q, "signature": %q,`+"\n", s.SHA256, s.Signature)
}

func signingKey(key secret.Key) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(key.Derive("receipts"))
}

func publicText(key ed25519.PrivateKey) string {
	return hex.EncodeToString(key.Public().(ed25519.PublicKey))
}

// PublicKey is all that it takes to verify the receipts that were signed under a secret. It tells nothing of the secret.
func PublicKey(key secret.Key) string { return publicText(signingKey(key)) }

// ParsePublicKey checks a public key as someone typed it. The error does not repeat it, since it may be the secret.
func ParsePublicKey(text string) (string, error) {
	key, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != ed25519.PublicKeySize {
		return "", errors.New("a public key has 64 hexadecimal digits: ebb key public prints it")
	}
	return hex.EncodeToString(key), nil
}

// encode fills in the seal, with a signature unless the key is nil, and returns the file.
func encode(contents sealed, key ed25519.PrivateKey) ([]byte, error) {
	seal := contents.seal()
	if *seal = (Seal{}); key != nil {
		seal.PublicKey = publicText(key)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(contents); err != nil {
		return nil, err
	}
	body := bodyOf(text.Bytes())
	if seal.SHA256 = hashOf(body); key != nil {
		seal.Signature = hex.EncodeToString(ed25519.Sign(key, body))
	}
	return append([]byte(seal.firstLine()), body...), nil
}

func bodyOf(file []byte) []byte {
	_, body, _ := bytes.Cut(file, []byte("\n"))
	return body
}

func hashOf(body []byte) string { return fmt.Sprintf("%x", sha256.Sum256(body)) }

// decode reads a file, and checks it against its own seal. Its error is a *format.Fault.
func decode(key string, file []byte, into sealed) error {
	seal, body := into.seal(), bodyOf(file)
	if json.Unmarshal(file, into) != nil || !bytes.HasPrefix(file, []byte(seal.firstLine())) || seal.SHA256 != hashOf(body) {
		if bytes.Contains(file, []byte("\r\n")) {
			return format.Damaged(key, "its lines end in CRLF: copy the receipts byte for byte")
		}
		return format.Damaged(key, "it was edited, and no longer has the hash in its first line")
	}
	if seal.PublicKey == "" && seal.Signature == "" {
		return nil
	}
	if seal.Signature == "" {
		return format.Damaged(key, "its signature was removed")
	}
	// What cannot be decoded comes out short.
	public, _ := hex.DecodeString(seal.PublicKey)
	signature, _ := hex.DecodeString(seal.Signature)
	if len(public) != ed25519.PublicKeySize || hex.EncodeToString(signature) != seal.Signature || !ed25519.Verify(public, body, signature) {
		return format.Damaged(key, "it was edited, and its signature no longer fits")
	}
	return nil
}

// read returns a *format.Fault if the file is missing or damaged.
func read(ctx context.Context, store storage.Reader, key string, into sealed) error {
	file, err := storage.FetchAll(ctx, store, key)
	if err != nil {
		return format.OrMissing(key, err)
	}
	return decode(key, file, into)
}

// Read reads one receipt, and checks it against its own seal. It returns a *format.Fault if that is missing or damaged.
func Read(ctx context.Context, store storage.Reader, number int64) (*Receipt, error) {
	key, r := format.ReceiptKey(number), &Receipt{}
	err := read(ctx, store, key, r)
	if err == nil && r.Number != number {
		err = format.Damaged(key, "another file has taken its place")
	}
	return r, err
}

// readHead returns the zero head along with a fault.
func readHead(ctx context.Context, store storage.Reader) (h head, fault *format.Fault, err error) {
	err = read(ctx, store, format.HeadKey, &h)
	if err == nil && h.Newest < 1 {
		err = format.Damaged(format.HeadKey, "it names no receipt")
	}
	if fault, ok := errors.AsType[*format.Fault](err); ok {
		return head{}, fault, nil
	}
	return h, nil, err
}
