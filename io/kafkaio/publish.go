package kafkaio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/core/graph"
	"github.com/millrace/millrace/internal/storage/outbox"
	"github.com/millrace/millrace/sdk"
)

const (
	// transactionTime is below the 15 minutes that brokers allow by default.
	transactionTime = 10 * time.Minute
	// A broker is sure to keep a group's offsets for markerLife.
	markerLife = 24 * time.Hour
)

// publisher has a series for each that it has been given.
type publisher struct {
	Output
	run    string
	series map[string]*series
}

// series writes each publication in one transaction, which also commits its number as the offset of a
// group. A new producer first ends any transaction that is open, so that marker then tells what has been written.
type series struct {
	Output
	// id is that of both the transactions and the group.
	id       string
	producer *kgo.Client
	marker   int64
}

func (p *publisher) Location() string { return "the topic " + p.Topic }
func (p *publisher) Describe() string { return p.Topic }

func (p *publisher) Begin(ctx context.Context, run string) error {
	client, err := p.client()
	if err != nil {
		return err
	}
	defer client.Close()
	p.run = run
	_, err = p.mustExist(ctx, client, p.Topic)
	return err
}

func (p *publisher) End(context.Context, bool) error {
	for _, s := range p.series {
		s.close()
	}
	return nil
}

func (p *series) close() {
	if p.producer != nil {
		p.producer.Close()
	}
	p.producer = nil
}

func (p *publisher) Publish(ctx context.Context, id sdk.Publication, receipts []receipt) error {
	var records []outbox.Receipt
	for _, r := range receipts {
		records = append(records, r.Records)
	}
	if p.series == nil {
		p.series = map[string]*series{}
	}
	if p.series[id.Series] == nil {
		p.series[id.Series] = &series{Output: p.Output, id: p.Prefix + "-" + id.Series}
	}
	s := p.series[id.Series]
	err := p.retry(ctx, func() (err error) {
		if s.producer == nil {
			err = s.connect(ctx)
		}
		if first := receipts[0]; err == nil && s.marker < 0 && first.Run != p.run && time.Since(time.UnixMilli(first.At)) > markerLife {
			return graph.Final(fmt.Errorf("the brokers have forgotten whether the records of %s were written. Look for them, and then give the group %q "+
				"an offset for partition 0: %d if they were, or 0 if not", time.UnixMilli(first.At).UTC().Format(time.RFC3339), s.id, id.Number))
		} else if err == nil && s.marker < id.Number {
			err = s.transact(ctx, id.Number, records)
		}
		if err != nil {
			s.abandon(ctx)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("topic %q: %w", p.Topic, err)
	}
	outbox.Remove(ctx, records)
	return nil
}

// abandon ends any open transaction if it can, so that readers need not wait for its timeout.
func (p *series) abandon(ctx context.Context) {
	if p.producer != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if p.producer.AbortBufferedRecords(ctx) == nil {
			_ = p.producer.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	p.close()
}

func (p *series) connect(ctx context.Context) (err error) {
	id := p.id
	p.producer, err = p.client(kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTime), kgo.DefaultProduceTopic(p.Topic),
		kgo.ProducerBatchMaxBytes(int32(p.MaxBytes)), kgo.MaxBufferedRecords(1<<16), kgo.MaxBufferedBytes(max(16<<20, 2*p.MaxBytes)))
	if err != nil {
		return graph.Final(err)
	} else if _, _, err := p.producer.ProducerID(ctx); err != nil {
		return fmt.Errorf("taking the transactional ID %q: %w", id, err)
	}
	offsets, err := kadm.NewClient(p.producer).FetchOffsets(kadm.RequireStable(ctx), id)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("reading the group %q: %w", id, err)
	}
	p.marker = -1
	if o, ok := offsets.Lookup(p.Topic, 0); ok {
		p.marker = o.At
	}
	return nil
}

func (p *series) transact(ctx context.Context, number int64, records []outbox.Receipt) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The client would wait for ever for a broker to confirm what it has sent.
	var answered atomic.Bool
	producer := p.producer
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(p.patience(), time.Minute)):
				if !answered.Swap(false) {
					cancel(errors.New("the brokers do not confirm what was sent"))
				}
			}
		}
	}()
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	promise := func(_ *kgo.Record, err error) {
		if err != nil {
			cancel(err)
		} else if !answered.Load() {
			answered.Store(true)
		}
	}
	var room []kgo.Record
	now := time.Now()
	err := outbox.Each(ctx, records, func(data []byte) error {
		if len(room) == 0 {
			if room, now = make([]kgo.Record, 256), time.Now(); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		room[0].Timestamp = now
		unpack(data, &room[0])
		producer.Produce(ctx, &room[0], promise)
		room = room[1:]
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return graph.Final(err)
	}
	if err = cmp.Or(producer.Flush(ctx), ctx.Err()); err == nil {
		err = p.mark(ctx, number)
	}
	if err == nil {
		err = producer.EndTransaction(ctx, kgo.TryCommit)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	p.marker = number
	return nil
}

// mark adds the marker to the transaction.
func (p *series) mark(ctx context.Context, number int64) error {
	producerID, epoch, err := p.producer.ProducerID(ctx)
	if err != nil {
		return err
	}
	topics, err := describe(ctx, p.producer, p.Topic)
	if err != nil {
		return err
	}
	add := kmsg.AddOffsetsToTxnRequest{TransactionalID: p.id, ProducerID: producerID, ProducerEpoch: epoch, Group: p.id}
	if added, err := add.RequestWith(ctx, p.producer); err != nil {
		return err
	} else if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return err
	}
	commit, offset := kmsg.NewPtrTxnOffsetCommitRequest(), kmsg.NewTxnOffsetCommitRequestTopicPartition()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch, offset.Offset = p.id, p.id, producerID, epoch, number
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.Topic, TopicID: topics[p.Topic].id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{offset}}}
	committed, err := commit.RequestWith(ctx, p.producer)
	if err != nil {
		return err
	} else if len(committed.Topics) != 1 || len(committed.Topics[0].Partitions) != 1 {
		return errors.New("the broker's answer leaves the marker out")
	}
	return kerr.ErrorForCode(committed.Topics[0].Partitions[0].ErrorCode)
}
