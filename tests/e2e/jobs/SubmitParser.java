package org.apache.spark.launcher;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;

/**
 * spark-submit's own parser, which only its package can reach.
 *
 * It prints the options that it knows. Then for each command line that it reads as a line of JSON,
 * it prints what spark-submit would make of that.
 */
class SubmitParser extends SparkSubmitOptionParser {
    final Map<String, String> options = new HashMap<>();
    final List<String> operands = new ArrayList<>();

    protected boolean handle(String option, String value) {
        if (option.equals(CONF) && value.contains("="))
            options.put(value.split("=", 2)[0], value.split("=", 2)[1]);
        else
            options.put(option, value);
        return true;
    }

    protected boolean handleUnknown(String application) {
        operands.add(application);
        return false;
    }

    protected void handleExtraArgs(List<String> arguments) {
        operands.addAll(arguments);
    }

    public static void main(String[] unused) throws Exception {
        ObjectMapper json = new ObjectMapper();
        SubmitParser known = new SubmitParser();
        System.out.println(json.writeValueAsString(List.of(known.opts, known.switches)));
        Scanner lines = new Scanner(System.in, "UTF-8");
        while (lines.hasNextLine()) {
            SubmitParser parser = new SubmitParser();
            try {
                parser.parse(List.of(json.readValue(lines.nextLine(), String[].class)));
            } catch (IllegalArgumentException missingValue) {
                parser.operands.clear();
            }
            System.out.println(json.writeValueAsString(List.of(parser.options, parser.operands)));
        }
    }
}
