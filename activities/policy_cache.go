package activities

import (
	"bytes"
	"cmp"
	"os"
	"sync"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/stores"
)

// policyCache reads the policy file each time, and parses it only when its text has changed.
type policyCache struct {
	file string

	mu     sync.Mutex
	text   []byte
	policy *policy.Policy
	// sound is the latest policy that could be read.
	sound *policy.Policy
}

func (c *policyCache) read() (*policy.Policy, error) {
	text, err := os.ReadFile(c.file)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.policy == nil || !bytes.Equal(text, c.text) {
		c.text = text
		c.policy, err = stores.Parse(c.file, text)
	}
	c.sound = cmp.Or(c.policy, c.sound)
	return c.policy, err
}

// lastSound is the policy as it is or, if the file is broken, as it last was. It is nil if it never could be read.
func (c *policyCache) lastSound() *policy.Policy {
	_, _ = c.read()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sound
}
