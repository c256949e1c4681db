# Writes JUnit XML for RSpec and Minitest, which have no such reporter of their own.
# It loads no library, since that would fix a gem's version before Bundler does.
module OodaReport
  class << self
    # open starts this process's report. From then on, no run in it or in its children reports.
    def open(runner, owner)
      return if ENV['OODA_TEST_HOOKS'].to_s.empty?

      @file = File.open("#{ENV['OODA_TEST_HOOKS']}/reports/#{$$}.#{runner}", 'wb')
      @file.sync = true
      @file << "<testsuite name=\"#{runner}\">\n"
      @owner = owner
      ENV['OODA_TEST_HOOKS'] = ''
    end

    def test(owner, group, name, failure, skipped)
      return unless owner.equal?(@owner)

      detail = skipped ? '<skipped/>' : failure && "<failure>#{escape(failure)}</failure>"
      @file << "<testcase classname=\"#{escape(group)}\" name=\"#{escape(name)}\">#{detail}</testcase>\n"
    end

    def close(owner)
      return unless owner.equal?(@owner)

      @file << "</testsuite>\n"
      @owner = nil
    end

    def escape(text)
      text.to_s.dup.force_encoding('UTF-8').scrub[0, 30_000].gsub(/[&<>"\x00-\x09\x0b-\x1f]/) { |c| "&##{c.ord};" }
    end
  end

  module RSpecReporter
    def notify(event, notification)
      case event
      when :start then OodaReport.open('rspec', self)
      when :close then OodaReport.close(self)
      when :example_passed, :example_failed, :example_pending
        example = notification.example
        failure = (notification.message_lines + notification.formatted_backtrace).join("\n") if event == :example_failed
        # An example with no description is given one that holds its line number, or its last matcher's words.
        name = example.metadata[:description_args].to_a.empty? ? example.example_group.metadata[:full_description] : example.full_description
        OodaReport.test(self, example.metadata[:rerun_file_path].to_s.sub(%r{\A\./}, '').chomp('.rb'), name, failure, event == :example_pending)
      end
      super
    end
  end

  module MinitestReporter
    def start(*)
      OodaReport.open('minitest', self)
      super
    end

    def record(result)
      group = result.respond_to?(:klass) ? result.klass : result.class.name
      name = result.name.to_s.sub(/\Atest_\d{4}_/, '') # a spec's place in its file
      OodaReport.test(self, group, name, result.passed? ? nil : result.to_s, result.skipped?)
      super
    end

    def report(*)
      OodaReport.close(self)
      super
    end
  end

  HOOKS = { 'RSpec::Core::Reporter' => RSpecReporter, 'Minitest::CompositeReporter' => MinitestReporter }.freeze
  NAME = Module.instance_method(:name) # a class may have its own

  unless ENV['OODA_TEST_HOOKS'].to_s.empty?
    TracePoint.trace(:class) do |point|
      hook = HOOKS[NAME.bind(point.self).call]
      point.self.send(:prepend, hook) if hook
    end
  end
end
