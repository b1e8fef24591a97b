# frozen_string_literal: true

# Ruby loads this before every script. It listens to Minitest, test-unit and RSpec once they are
# defined, and writes a log of one JSON event a line. It requires nothing: Bundler picks the gems.
module FullsendHook
  HOOKS = __dir__
  FOLDER = Dir.pwd

  class << self
    # Only the outermost run is told of: the others are what its tests test.
    def open(owner)
      return if @owner || inside_runner?

      time = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
      @file = File.open("#{HOOKS}/out/#{time}-#{Process.pid}.events", 'ab')
      @file.sync = true
      File.write("#{HOOKS}/out/runner.#{Process.pid}", '')
      @owner = owner
      @pid = Process.pid
      say(owner, 'runner', 'ruby')
      say(owner, 'folder', FOLDER)
      hide_hooks
    rescue SystemCallError
      nil
    end

    def say(owner, kind, text = '')
      return unless owner.equal?(@owner) && Process.pid == @pid

      text = text.to_s.dup.force_encoding('UTF-8').scrub
      text = text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }
      @file.write(%({"#{kind}":"#{text}"}\n))
    end

    # Tests run in a random order, and namesakes are numbered. So they are told of by `place`.
    def hold(owner, place, outcome, name)
      (@held ||= []) << [place, outcome, name] if owner.equal?(@owner)
    end

    def close(owner)
      return unless owner.equal?(@owner)

      (@held || []).sort.each { |_, outcome, name| say(owner, outcome, name) }
      @held = nil
      say(owner, 'end')
    end

    private

    def inside_runner?
      pid = Process.ppid
      while pid > 1
        return true if File.exist?("#{HOOKS}/out/runner.#{pid}")

        pid = File.binread("/proc/#{pid}/stat").rpartition(')').last.split[1].to_i
      end
      false
    end

    def hide_hooks
      entry = %r{(--require=|-r)?#{Regexp.escape(HOOKS)}/[^: ]*}
      ENV.to_h.each do |name, value|
        next unless value.b.include?(HOOKS)

        rest = value.gsub(/#{entry}[: ]|[: ]?#{entry}\z/, '')
        ENV[name] = rest.empty? ? nil : rest
      end
    end
  end

  # For Minitest::CompositeReporter.
  module Minitest
    def start
      FullsendHook.open(self)
      super
    end

    def record(result)
      outcome = result.passed? ? 'passed' : 'failed'
      suite = result.respond_to?(:klass) ? result.klass : result.class.name
      # A spec's name starts with its place in the file.
      name = "#{suite} > #{result.name.to_s.sub(/\Atest_\d{4,}_/, '')}"
      FullsendHook.hold(self, result.name.to_s, result.skipped? ? 'skipped' : outcome, name)
      @fullsend_tests = (@fullsend_tests || 0) + 1
      super
    end

    def report
      all = passed? ? 0 : ::Minitest::Runnable.runnables.sum { |suite| suite.runnable_methods.size }
      FullsendHook.say(self, 'stopped') if (@fullsend_tests || 0) < all
      FullsendHook.close(self)
      super
    end
  end

  # For Test::Unit::UI::TestRunnerMediator.
  module TestUnit
    def notify_listeners(channel, *details)
      case channel
      when self.class::STARTED then fullsend_start(details[0])
      when ::Test::Unit::TestCase::STARTED_OBJECT then @fullsend_outcome = 'passed'
      when ::Test::Unit::TestResult::FAULT then fullsend_fault(details[0])
      when ::Test::Unit::TestCase::FINISHED_OBJECT then fullsend_finish(details[0])
      when self.class::FINISHED then fullsend_end
      end
      super
    end

    private

    def fullsend_start(result)
      FullsendHook.open(self)
      @fullsend_result = result
      @fullsend_size = @suite.size
    end

    def fullsend_fault(fault)
      kind = fault.class.name[/\w+\z/]
      if %w[Omission Pending].include?(kind)
        @fullsend_outcome = 'skipped' if @fullsend_outcome == 'passed'
      elsif kind != 'Notification'
        return @fullsend_outcome = 'failed' if @fullsend_outcome

        FullsendHook.say(self, 'error', "#{fault.test_name} failed outside its tests.")
      end
    end

    def fullsend_finish(test)
      name = test.respond_to?(:local_name) ? test.local_name : test.method_name
      outcome = test.interrupted? && @fullsend_outcome == 'passed' ? 'skipped' : @fullsend_outcome
      FullsendHook.say(self, outcome, "#{test.class.name} > #{name.to_s.sub(/\Atest: /, '')}")
      @fullsend_outcome = nil
    end

    def fullsend_end
      if $!
        FullsendHook.say(self, 'error', 'test-unit ended before its last test.')
      elsif @fullsend_result.run_count < @fullsend_size
        FullsendHook.say(self, 'stopped')
      end
      FullsendHook.close(self)
    end
  end

  # For RSpec::Core::Reporter.
  module RSpec
    OUTCOMES = { example_passed: 'passed', example_failed: 'failed', example_pending: 'skipped' }.freeze

    def notify(event, notification)
      FullsendHook.open(self) if event == :start
      @fullsend_left = notification.count if event == :start
      fullsend_example(OUTCOMES[event], notification.example) if OUTCOMES.key?(event)
      fullsend_end if event == :close
      super
    end

    def notify_non_example_exception(exception, context)
      FullsendHook.open(self)
      FullsendHook.say(self, 'error', context.lines.first)
      super
    end

    private

    def fullsend_example(outcome, example)
      groups = example.example_group.parent_groups.reverse.map(&:description)
      # RSpec makes up a title for an example without one, from its line or its last matcher.
      title = example.metadata[:description_args].first.to_s
      file = example.metadata[:rerun_file_path].to_s.sub(%r{\A\./}, '')
      place = example.metadata[:scoped_id].to_s.split(':').map(&:to_i)
      FullsendHook.hold(self, place, outcome, [file, *groups, title.empty? ? '(untitled)' : title].join(' > '))
      @fullsend_left -= 1 if @fullsend_left
    end

    def fullsend_end
      FullsendHook.say(self, 'error', 'RSpec ended before its last example.') if $!
      FullsendHook.say(self, 'stopped') if @fullsend_left.to_i.positive?
      FullsendHook.close(self)
    end
  end

  LISTENERS = {
    'Minitest::CompositeReporter' => Minitest,
    'Test::Unit::UI::TestRunnerMediator' => TestUnit,
    'RSpec::Core::Reporter' => RSpec
  }.freeze
  NAME = Module.instance_method(:name)

  if File.directory?("#{HOOKS}/out")
    TracePoint.new(:end) do |point|
      listener = LISTENERS[NAME.bind(point.self).call]
      point.self.prepend(listener) if listener
    end.enable
  end
end
