package secret

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

const sample = "0123456789abcdef0123456789abcdef"

func TestKeysAreDerivedAsStoredArchivesExpect(t *testing.T) {
	key, err := Parse(sample + "\n")
	require.NoError(t, err)
	// Computed from RFC 5869 with Python's hmac.
	require.Equal(t, "22ada16684177f80", key.Fingerprint())
	require.NotEqual(t, key.Derive("one"), key.Derive("another"))
	require.NotContains(t, fmt.Sprintf("%v %+v %#v", key, key, key), sample)
}

func TestMissingAndShortSecretsAreRefused(t *testing.T) {
	t.Setenv(Variable, " ")
	_, err := FromEnv()
	require.ErrorIs(t, err, ErrMissing)
	_, err = Parse(sample[1:])
	require.ErrorContains(t, err, "has 31 bytes")
}

func TestOnlyTheSameSecretAndLabelDecrypt(t *testing.T) {
	key, err := Parse(New())
	require.NoError(t, err)
	other, err := Parse(New())
	require.NoError(t, err)
	encrypted := key.Encrypt("first", []byte("someone"))
	require.NotContains(t, string(encrypted), "someone")
	require.NotEqual(t, encrypted, key.Encrypt("first", []byte("someone")))

	plain, err := key.Decrypt("first", encrypted)
	require.NoError(t, err)
	require.Equal(t, "someone", string(plain))
	_, err = key.Decrypt("second", encrypted)
	require.Error(t, err)
	_, err = other.Decrypt("first", encrypted)
	require.Error(t, err)
}
