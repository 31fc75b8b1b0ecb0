// Package secret reads EBB_KEY, and derives a separate key from it for each purpose.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ebb/ebb/internal/human"
)

// Variable is the environment variable that has the secret.
const Variable = "EBB_KEY"

// Size is the least length of a secret, and the length of each derived key, in bytes.
const Size = 32

// ErrMissing means that the variable is empty or not set.
var ErrMissing = errors.New(Variable + " is not set: make a key with ebb key new, keep it safe, and give it to this command and to every worker")

// Key is a secret. Printing one shows nothing of it.
type Key struct{ text *string }

// New returns the text of a new secret.
func New() string {
	random := make([]byte, Size)
	_, _ = rand.Read(random) // it never fails
	return hex.EncodeToString(random)
}

// FromEnv reads the secret from the environment.
func FromEnv() (Key, error) { return Parse(os.Getenv(Variable)) }

// Parse takes any text for a secret, without the line break that a file of secrets often adds.
func Parse(text string) (Key, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return Key{}, ErrMissing
	case len(text) < Size:
		return Key{}, fmt.Errorf("%s has %s, and needs %d or more: make a key with ebb key new", Variable, human.Counted(int64(len(text)), "byte"), Size)
	}
	return Key{&text}, nil
}

// Derive returns the key for one purpose, by HKDF-SHA-256. It tells nothing of the secret, or of another purpose's key.
func (k Key) Derive(purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, []byte(*k.text), nil, "ebb "+purpose, Size) // it fails only for a far longer key
	return derived
}

// Fingerprint tells one secret from another, and may be shown to anyone.
func (k Key) Fingerprint() string { return hex.EncodeToString(k.Derive("fingerprint")[:8]) }

// Encrypt hides and authenticates some bytes with AES-256-GCM. They decrypt only under the same label.
func (k Key) Encrypt(label string, plain []byte) []byte {
	return k.cipher().Seal(nil, nil, plain, []byte(label))
}

// Decrypt undoes Encrypt.
func (k Key) Decrypt(label string, encrypted []byte) ([]byte, error) {
	plain, err := k.cipher().Open(nil, nil, encrypted, []byte(label))
	if err != nil {
		return nil, errors.New("it was changed, or encrypted under another " + Variable)
	}
	return plain, nil
}

func (k Key) cipher() cipher.AEAD {
	// Neither call fails for a key of this size.
	block, _ := aes.NewCipher(k.Derive("encryption"))
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
