package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/core/graph"
)

// Input says what to read.
type Input struct {
	Cluster
	// Topics names them or, in its place, Pattern is a regular expression for the whole of each name.
	Topics  []string
	Pattern string
	// From is where a first run starts, by default at the [Start]. A resumed one starts at its
	// checkpoint, and a partition that appears later at its first record.
	From Place
	// To, if set, is where to stop. The collection is then bounded, and has no event time.
	To Place
	// Group, if set, gets the offsets after each checkpoint, for tools that show lag and for
	// [GroupOffsets]. It must have no members.
	Group string

	// OutOfOrder is how far each partition's watermark trails the latest of its records' timestamps.
	// The default is five seconds. For a time inside the records, see window.Timestamps.
	OutOfOrder time.Duration
	// IdleAfter is as sdk.IdleAfter. A partition that has records to read is never idle.
	IdleAfter time.Duration
	// UntilQuiet, if set, ends the stream for good once all has been read and nothing has come for so long.
	UntilQuiet time.Duration
}

// Place is an offset in each partition.
type Place struct {
	kind  placeKind
	value int64
}

type placeKind uint8

const (
	unset placeKind = iota
	start
	end
	byTime
	byOffset
	byGroup
)

// Start is the first record that the brokers still have.
func Start() Place { return Place{kind: start} }

// End follows the last record that is committed as the run starts.
func End() Place { return Place{kind: end} }

// Time is the first record whose timestamp is not before t, or else the end.
func Time(t time.Time) Place { return Place{byTime, max(t.UnixMilli(), 0)} }

// Offset is the same offset in each partition, or its end if that is less.
func Offset(n int64) Place { return Place{byOffset, n} }

// GroupOffsets is where [Input.Group] has got to or, in a partition for which it has no offset, the start.
func GroupOffsets() Place { return Place{kind: byGroup} }

func (in Input) check() (pattern *regexp.Regexp, err error) {
	switch {
	case (len(in.Topics) == 0) == (in.Pattern == "") || slices.Contains(in.Topics, ""):
		err = errors.New("the input needs either the names of topics or a pattern")
	case in.Group == "" && (in.From.kind == byGroup || in.To.kind == byGroup):
		err = errors.New("GroupOffsets needs the input's Group")
	case min(in.OutOfOrder, in.IdleAfter, in.UntilQuiet) < 0 || min(in.From.value, in.To.value) < 0:
		err = errors.New("the input's times and offsets cannot be negative")
	case in.To.kind != unset && in.UntilQuiet > 0:
		err = errors.New("the input can end by To or by UntilQuiet, not by both")
	case in.Pattern != "":
		if _, err = regexp.Compile(in.Pattern); err == nil {
			pattern, err = regexp.Compile("^(?:" + in.Pattern + ")$")
		}
	}
	return pattern, cmp.Or(in.Cluster.check(), err)
}

// position is a place in a partition. Checkpoints hold it, so a change needs a migration.
type position struct {
	Topic     string
	TopicID   [16]byte
	Partition int32
	// Offset is that of the next record, and Epoch the leader's that wrote the one before, or -1.
	Offset int64
	Epoch  int32
	// Latest is the greatest timestamp so far, in Unix milliseconds, or 0.
	Latest int64
}

func (p position) String() string { return fmt.Sprintf("topic %q, partition %d", p.Topic, p.Partition) }

// checkIn fails if the topic is no longer the one that was being read.
func (p position) checkIn(t topic) error {
	if t.id != p.TopicID && p.TopicID != [16]byte{} || int(p.Partition) >= len(t.leaders) && t.id == [16]byte{} {
		return graph.Final(fmt.Errorf("%v: the topic has been deleted and made again, so offset %d means nothing in it, and unread records may be lost: "+
			"start afresh in another work directory", p, p.Offset))
	} else if int(p.Partition) >= len(t.leaders) {
		return fmt.Errorf("%v: the brokers do not know it", p)
	}
	return nil
}

// catalog finds an input's partitions.
type catalog struct {
	Input
	pattern *regexp.Regexp
}

func (c catalog) Describe() string { return strings.Join(c.Topics, ",") + c.Pattern }

func (c catalog) chosen(topics map[string]topic) map[string]topic {
	maps.DeleteFunc(topics, func(name string, _ topic) bool { return c.pattern != nil && !c.pattern.MatchString(name) })
	return topics
}

// positions returns a place in each partition of some topics.
func (c catalog) positions(ctx context.Context, client *kgo.Client, topics map[string]topic, at Place) (all []position, err error) {
	names, admin := slices.Sorted(maps.Keys(topics)), kadm.NewClient(client)
	if len(names) == 0 {
		return nil, nil
	}
	var listed kadm.ListedOffsets
	var committed kadm.OffsetResponses
	switch at.kind {
	case end, byOffset:
		listed, err = admin.ListCommittedOffsets(ctx, names...)
	case byTime:
		listed, err = admin.ListOffsetsAfterMilli(ctx, at.value, names...)
	default:
		listed, err = admin.ListStartOffsets(ctx, names...)
	}
	if err == nil && at.kind == byGroup {
		committed, err = admin.FetchOffsets(kadm.RequireStable(ctx), c.Group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			err = nil
		}
	}
	if err = cmp.Or(err, listed.Error(), committed.Error()); err != nil {
		return nil, fmt.Errorf("finding the offsets of %q: %w", names, err)
	}
	for _, name := range names {
		for i := range int32(len(topics[name].leaders)) {
			p := position{Topic: name, TopicID: topics[name].id, Partition: i, Epoch: -1}
			o, ok := listed.Lookup(name, i)
			if p.Offset = o.Offset; !ok || o.Offset < 0 {
				return nil, fmt.Errorf("%v: the brokers gave no offset", p)
			} else if theirs, ok := committed.Lookup(name, i); ok && theirs.At >= 0 {
				p.Offset = theirs.At
			} else if at.kind == byOffset {
				p.Offset = min(p.Offset, at.value)
			}
			all = append(all, p)
		}
	}
	return all, nil
}

// first returns some places in each partition, as a run starts.
func (c catalog) first(ctx context.Context, client *kgo.Client, places ...Place) (all [][]position, err error) {
	topics, err := c.mustExist(ctx, client, c.Topics...)
	all = make([][]position, len(places))
	for i := 0; i < len(places) && err == nil; i++ {
		err = c.atStart().retry(ctx, func() (err error) {
			all[i], err = c.positions(ctx, client, c.chosen(topics), places[i])
			return err
		})
	}
	return all, err
}
